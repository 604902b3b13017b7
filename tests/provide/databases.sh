# Part of tests/run: the database servers. The tests start them.

# conda-forge has only MariaDB's client library.
provide_mariadb() {
    local home=$tools/mariadb
    [[ -x $home/usr/sbin/mariadbd ]] && return
    command -v apt-get >/dev/null || return 1
    echo "installing MariaDB under target/tools" >&2
    local packages=(mariadb-server-core mariadb-client-core) libraries
    mapfile -t libraries < <(debian apt-get --simulate --no-install-recommends install "${packages[@]}" | awk '$1 == "Inst" && $2 ~ /^lib/ { print $2 }')
    unpack_from_debian "$home" "${packages[@]}" "${libraries[@]}"
}

provide_postgres() {
    [[ -x $tools/postgres/bin/postgres ]] && return
    echo "installing PostgreSQL under target/tools" >&2
    micromamba create --yes --quiet --prefix "$tools/postgres" --override-channels --channel conda-forge postgresql >&2
}
