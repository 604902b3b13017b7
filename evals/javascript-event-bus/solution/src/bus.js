"use strict";

/**
 * Calls listeners synchronously, in the order they were added.
 * A listener that has been removed is never called again, and one that is
 * added during an event first hears the next.
 */
class Bus {
  #listeners = new Map();

  on(event, listener) {
    if (!this.#listeners.has(event)) this.#listeners.set(event, []);
    const entries = this.#listeners.get(event);
    const entry = { listener };
    entries.push(entry);
    return () => {
      const index = entries.indexOf(entry);
      if (index !== -1) entries.splice(index, 1);
    };
  }

  emit(event, value) {
    const entries = this.#listeners.get(event) ?? [];
    for (const entry of [...entries]) {
      if (entries.includes(entry)) entry.listener(value);
    }
  }

  count(event) {
    return this.#listeners.get(event)?.length ?? 0;
  }
}

module.exports = { Bus };
