"use strict";

const { Cache } = require("./cache");

const TTL_MS = 5 * 60 * 1000;

class Profiles {
  #cache;
  #service;

  constructor(service, now = Date.now) {
    this.#service = service;
    this.#cache = new Cache((id) => service.fetch(id), TTL_MS, now);
  }

  async displayName(id) {
    const profile = await this.#cache.get(id);
    return profile === null ? "Deleted user" : profile.name;
  }

  displayNames(ids) {
    return Promise.all(ids.map((id) => this.displayName(id)));
  }

  async rename(id, name) {
    await this.#service.update(id, { name });
    this.#cache.forget(id);
  }
}

module.exports = { Profiles };
