"use strict";

const NOT_FOUND = { status: 404, body: { error: "no such note" } };

const invalid = (error) => ({ status: 400, body: { error } });
const isText = (value) => typeof value === "string" && value.trim() !== "";
const view = ({ id, title, text }) => ({ id, title, text });

// The server signs the user in and parses the body before it calls a route.
function routes(store) {
  return {
    "POST /notes": ({ user, body }) => {
      if (!isText(body.title) || !isText(body.text)) return invalid("title and text are required");
      return { status: 201, body: view(store.create(user, body.title, body.text)) };
    },

    "GET /notes/:id": ({ user, params }) => {
      const note = store.open(user, params.id, "read");
      return note ? { status: 200, body: view(note) } : NOT_FOUND;
    },

    "POST /notes/:id/readers": ({ user, params, body }) => {
      const note = store.open(user, params.id, "write");
      if (!note) return NOT_FOUND;
      if (!isText(body.userId)) return invalid("userId is required");
      store.share(note, body.userId);
      return { status: 204 };
    },
  };
}

module.exports = { routes };
