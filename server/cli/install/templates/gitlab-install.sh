if ! command -v secondlook; then
  # The build runs outside the checkout, whose files could otherwise steer it.
  cd "$(mktemp -d)"
  @resolve@
  folder=$CI_PROJECT_DIR/.git/secondlook-build/$commit
  if [ ! -x "$folder/bin/secondlook" ]; then
    rm -rf "$CI_PROJECT_DIR/.git/secondlook-build"
    @build@
  fi
  PATH=$folder/bin:$PATH
  cd "$CI_PROJECT_DIR"
fi
