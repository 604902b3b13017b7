CARGO_NET_GIT_FETCH_WITH_CLI=true cargo install --locked --git "$SECONDLOOK_SOURCE" --rev "$commit" --root "$folder" secondlook
