# Part of tests/run: the web frameworks. Each gets a folder whose `bin` its tests put on PATH.

provide_django() {
    local home=$tools/django
    [[ -e $home/ready ]] && return
    command -v python3 >/dev/null || return 1
    echo "installing Django under target/tools" >&2
    rm -rf "$home"
    # The real program, since a version manager's stand-in needs the home folder.
    "$(python3 -c 'import sys; print(sys.executable)')" -m venv --without-pip "$home" &&
        python3 -m pip --python "$home/bin/python3" install --quiet --disable-pip-version-check \
            'django==5.2.*' 'djangorestframework==3.*' >&2 &&
        touch "$home/ready"
}

# Laravel needs extensions that conda-forge's PHP lacks, so Debian's PHP is unpacked with it, and
# so are the libraries that are not installed.
provide_laravel() {
    local home=$tools/laravel libraries=lib/$HOSTTYPE-linux-gnu packages extension
    [[ -e $home/ready ]] && return
    command -v apt-get >/dev/null || return 1
    echo "installing Laravel under target/tools" >&2
    mapfile -t packages < <(
        # With no record of what is installed, it names every package that is needed.
        debian apt-get -o Dir::State::status=/dev/null --simulate --no-install-recommends install php-laravel-framework php-cli php-sqlite3 |
            awk '$1 == "Inst" && $2 ~ /^(php|lib)/ { print $2 }' |
            grep -vxFf <(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' | awk '$1 == "installed" && $2 !~ /^php/ { print $2 }')
    )
    unpack_from_debian "$home" "${packages[@]}" && mkdir -p "$home/bin" || return 1
    {
        echo "include_path=\"$home/usr/share/php\""
        echo "extension_dir=\"$(dirname "$home"/usr/lib/php/*/pdo.so)\""
        for extension in ctype dom fileinfo iconv intl mbstring pdo pdo_sqlite tokenizer; do echo "extension=$extension"; done
    } >"$home/php.ini"
    printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q PHP_INI_SCAN_DIR= exec %q -c %q "$@"\n' \
        "$home/usr/$libraries:$home/$libraries" "$(echo "$home"/usr/bin/php[0-9]*)" "$home/php.ini" >"$home/bin/php"
    chmod +x "$home/bin/php"
    "$home/bin/php" -r 'require "Illuminate/autoload.php"; mb_strlen("");' >&2 && touch "$home/ready"
}
