"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Profiles } = require("./src/profiles");

test("a lookup works again once the service is back", async () => {
  let down = true;
  let time = 0;
  const fetch = async () => {
    if (down) throw new Error("unavailable");
    return { name: "first" };
  };
  const profiles = new Profiles({ fetch }, () => time);
  await assert.rejects(profiles.displayName("1"), /unavailable/);
  down = false;
  time = 10_000;
  assert.equal(await profiles.displayName("1"), "first");
});
