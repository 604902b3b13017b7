"use strict";

/** Remembers loaded values for a while. Concurrent reads of a key share one load. */
class Cache {
  #entries = new Map();

  constructor(load, ttlMs, now = Date.now) {
    this.load = load;
    this.ttlMs = ttlMs;
    this.now = now;
  }

  get(key) {
    const found = this.#entries.get(key);
    if (found && found.expires > this.now()) {
      return found.value;
    }
    const entry = {
      value: (async () => this.load(key))(),
      expires: this.now() + this.ttlMs,
    };
    this.#entries.set(key, entry);
    entry.value.catch(() => {
      if (this.#entries.get(key) === entry) this.#entries.delete(key);
    });
    return entry.value;
  }

  forget(key) {
    this.#entries.delete(key);
  }
}

module.exports = { Cache };
