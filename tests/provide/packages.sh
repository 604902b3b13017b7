# Part of tests/run: the package managers.

# As provide_from_debian does, but with a library whose name is unlike the others'.
provide_composer() {
    is_usable composer && return
    command -v apt-get >/dev/null && provide php 'php<8.5' || return 1
    echo "installing composer under target/tools" >&2
    local home=$tools/composer packages
    mapfile -t packages < <(
        debian apt-cache depends --recurse --important composer php-symfony-polyfill-{mbstring,intl-grapheme,intl-normalizer} |
            grep -E '^(php-|composer|jsonlint)'
    )
    unpack_from_debian "$home" "${packages[@]}" || return 1
    # conda-forge's PHP lacks these extensions.
    printf '<?php\n' >"$home/polyfills.php"
    printf "require 'Symfony/Polyfill/%s/autoload.php';\n" Mbstring Intl/Grapheme Intl/Normalizer >>"$home/polyfills.php"
    printf '#!/usr/bin/env bash\nexec php -d include_path=%q -d auto_prepend_file=%q %q "$@"\n' \
        "$home/usr/share/php" "$home/polyfills.php" "$home/usr/bin/composer" >"$tools/bin/composer"
    chmod +x "$tools/bin/composer"
}
