"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Profiles } = require("./src/profiles");

const settle = () => new Promise((resolve) => setImmediate(resolve));

test("concurrent lookups share a load, which lasts five minutes", async () => {
  let calls = 0;
  let time = 0;
  const profiles = new Profiles({ fetch: async () => ({ name: `v${++calls}` }) }, () => time);
  assert.deepEqual(await profiles.displayNames(["1", "1"]), ["v1", "v1"]);
  time = 299_000;
  assert.equal(await profiles.displayName("1"), "v1");
  time = 301_000;
  assert.equal(await profiles.displayName("1"), "v2");
});

test("a missing profile is remembered", async () => {
  let calls = 0;
  const fetch = async () => {
    calls++;
    return null;
  };
  const profiles = new Profiles({ fetch });
  await profiles.displayName("1");
  assert.equal(await profiles.displayName("1"), "Deleted user");
  assert.equal(calls, 1);
});

test("a load that ends after a rename does not bring the old name back", async () => {
  let finish;
  const slow = new Promise((resolve) => (finish = resolve));
  let calls = 0;
  const fetch = async () => (++calls === 1 ? slow : { name: "new" });
  const profiles = new Profiles({ fetch, update: async () => {} });
  const early = profiles.displayName("1");
  await settle();
  await profiles.rename("1", "new");
  finish({ name: "old" });
  await early;
  assert.equal(await profiles.displayName("1"), "new");
});
