# Runs Gitea in the current folder until the input ends, which it does with the test process.
trap 'kill -KILL $server; wait; rm -rf "$HOME"' EXIT
gitea() { ./gitea --work-path "$HOME" --config "$HOME/app.ini" "$@"; }

gitea migrate >log 2>&1 &&
    gitea admin user create --admin --username acme --password "$PASSWORD" --email acme@example.test \
        --must-change-password=false >>log 2>&1 || { cat log; exit 1; }
./gitea --work-path "$HOME" --config "$HOME/app.ini" web >>log 2>&1 &
server=$!
exec >&-
read -r _
