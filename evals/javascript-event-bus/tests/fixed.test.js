"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Bus } = require("./src/bus");
const { Uploads } = require("./src/uploads");

const settle = () => new Promise((resolve) => setImmediate(resolve));

test("every waiter hears that the upload finished", async () => {
  const bus = new Bus();
  const uploads = new Uploads(bus);
  const heard = [];
  uploads.start("a", 10);
  for (const waiter of [1, 2, 3]) uploads.finished("a").then(() => heard.push(waiter));
  bus.on("finished", () => heard.push(4));
  uploads.received("a", 10);
  await settle();
  assert.deepEqual(heard.sort(), [1, 2, 3, 4]);
  assert.equal(bus.count("finished"), 1);
});
