"use strict";

// Runs in the guest's browser and again on the server.

const { addDays, daysBetween, formatDay, parseDay } = require("./days");

const MAX_NIGHTS = 28;
const FRIDAY = 5;
const SATURDAY = 6;
const WEEKEND_NIGHTS = new Set([FRIDAY, SATURDAY]);

function priceNight(cabin, night) {
  const weekend = WEEKEND_NIGHTS.has(night.getDay());
  const cents = weekend ? (cabin.weekendCents ?? cabin.nightCents) : cabin.nightCents;
  return { date: formatDay(night), cents };
}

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
  const breakdown = Array.from({ length: nights }, (_, index) =>
    priceNight(cabin, addDays(first, index)),
  );
  const lodgingCents = breakdown.reduce((sum, night) => sum + night.cents, 0);
  return {
    nights,
    breakdown,
    lodgingCents,
    totalCents: lodgingCents + cabin.cleaningCents,
  };
}

module.exports = { quote };
