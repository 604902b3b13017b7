"use strict";

// Runs in the guest's browser and again on the server.

const { daysBetween, parseDay } = require("./days");

const MAX_NIGHTS = 28;

function checkStay(cabin, nights, guests) {
  if (nights < 1 || nights > MAX_NIGHTS) {
    throw new RangeError(`a stay lasts 1 to ${MAX_NIGHTS} nights`);
  }
  if (guests < 1 || guests > cabin.beds) {
    throw new RangeError(`this cabin sleeps 1 to ${cabin.beds} guests`);
  }
}

function quote(cabin, { arrival, departure, guests }) {
  const first = parseDay(arrival);
  const nights = daysBetween(first, parseDay(departure));
  checkStay(cabin, nights, guests);
  const lodgingCents = nights * cabin.nightCents;
  return {
    nights,
    lodgingCents,
    totalCents: lodgingCents + cabin.cleaningCents,
  };
}

module.exports = { quote };
