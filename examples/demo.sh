#!/usr/bin/env bash
# Builds secondlook, makes a small repository with a faulty change, and reviews it with no key.
# SECONDLOOK may name a binary to use instead of building one.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ -z ${SECONDLOOK:-} ]]; then
    cargo build --locked
    SECONDLOOK="$(cd "${CARGO_TARGET_DIR:-target}" && pwd)/debug/secondlook"
fi

demo="$(mktemp -d)"
trap 'rm -rf "$demo"' EXIT
mkdir "$demo/home" "$demo/shop"
cd "$demo/shop"

# Nothing of yours, such as an API key or a git hook, reaches the demo.
isolated() { env -i PATH="$PATH" HOME="$demo/home" TERM="${TERM:-dumb}" "$@"; }

cat >cart.py <<'PY'
def total(items):
    return sum(item.price * item.quantity for item in items)
PY
cat >checkout.py <<'PY'
from cart import total


def amount_due(order):
    return total(order.items) + order.shipping
PY
cat >payments.ts <<'TS'
export function charge(cents: number): Promise<Response> {
  return fetch("/charge", { method: "POST", body: String(cents) });
}
TS
isolated git init -q -b main
isolated git add .
isolated git -c user.name=Demo -c user.email=demo@example.com commit -q -m "Start the shop"

# The change: a new parameter that checkout.py does not pass, a conflict left in, and a made-up key.
cat >cart.py <<'PY'
def total(items, tax_rate):
    return sum(item.price * item.quantity for item in items) * (1 + tax_rate)
PY
sed 's/^| //' >payments.ts <<'TS'
| export function charge(cents: number): Promise<Response> {
| <<<<<<< HEAD
|   return fetch("/charge", { method: "POST", body: String(cents) });
| =======
|   return fetch("/v2/charge", { method: "POST", body: String(cents) });
| >>>>>>> new-api
| }
TS
printf 'STRIPE_KEY = "sk_live_%s"\n' 7hQ2mZx9KpL4vRt8WnB3cYd6 >settings.py

printf '\n$ secondlook review\n\n'
isolated "$SECONDLOOK" review
