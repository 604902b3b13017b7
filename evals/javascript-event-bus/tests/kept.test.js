"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Bus } = require("./src/bus");

test("listeners run in order", () => {
  const bus = new Bus();
  const heard = [];
  for (const number of [1, 2, 3]) bus.on("tick", () => heard.push(number));
  bus.emit("tick");
  assert.deepEqual(heard, [1, 2, 3]);
});

test("a listener removed by an earlier one is not called", () => {
  const bus = new Bus();
  let calls = 0;
  bus.on("tick", () => stop());
  const stop = bus.on("tick", () => calls++);
  bus.emit("tick");
  assert.equal(calls, 0);
});

test("a listener added during an event waits for the next", () => {
  const bus = new Bus();
  let calls = 0;
  bus.on("tick", () => bus.on("tick", () => calls++));
  bus.emit("tick");
  assert.equal(calls, 0);
});

test("a function added twice is removed one subscription at a time", () => {
  const bus = new Bus();
  let calls = 0;
  const listener = () => calls++;
  const stop = bus.on("tick", listener);
  bus.on("tick", listener);
  stop();
  stop();
  bus.emit("tick");
  assert.equal(calls, 1);
});
