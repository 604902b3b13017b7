"use strict";

class Uploads {
  #remaining = new Map();

  constructor(bus) {
    this.bus = bus;
  }

  start(id, bytes) {
    this.#remaining.set(id, bytes);
  }

  received(id, bytes) {
    if (!this.#remaining.has(id)) throw new RangeError(`no upload ${id}`);
    const left = this.#remaining.get(id) - bytes;
    if (left > 0) {
      this.#remaining.set(id, left);
      return;
    }
    this.#remaining.delete(id);
    this.bus.emit("finished", id);
  }

  finished(id) {
    if (!this.#remaining.has(id)) return Promise.resolve(id);
    return new Promise((resolve) => {
      const stop = this.bus.on("finished", (done) => {
        if (done !== id) return;
        stop();
        resolve(id);
      });
    });
  }
}

module.exports = { Uploads };
