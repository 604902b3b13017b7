if [ -z "${SECONDLOOK_SOURCE:-}" ]; then
  echo 'secondlook has no published release. Set SECONDLOOK_SOURCE to the URL of its git repository.' >&2
  exit 1
fi
commit=$SECONDLOOK_REVISION
if ! echo "$commit" | grep -Eqx '[0-9a-f]{40}'; then
  commit=$(git ls-remote -- "$SECONDLOOK_SOURCE" | awk -v name="$commit" '
    $2 == name || $2 == "refs/heads/" name || $2 == "refs/tags/" name || $2 == "refs/tags/" name "^{}" { id = $1 }
    END { print id }')
fi
if [ -z "$commit" ]; then
  echo "Cannot find $SECONDLOOK_REVISION at SECONDLOOK_SOURCE." >&2
  exit 1
fi
