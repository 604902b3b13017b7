CREATE TABLE boards (
    id BIGINT PRIMARY KEY,
    name VARCHAR(80) NOT NULL UNIQUE
);

CREATE TABLE members (
    id BIGINT PRIMARY KEY,
    board_id BIGINT NOT NULL REFERENCES boards (id),
    handle VARCHAR(40) NOT NULL,
    UNIQUE (board_id, handle)
);

CREATE TABLE tasks (
    id BIGINT PRIMARY KEY,
    board_id BIGINT NOT NULL REFERENCES boards (id),
    assignee_id BIGINT REFERENCES members (id),
    title VARCHAR(200) NOT NULL,
    state VARCHAR(16) NOT NULL DEFAULT 'OPEN',
    CHECK (state IN ('OPEN', 'ACTIVE', 'DONE'))
);

CREATE INDEX tasks_by_board ON tasks (board_id, state);

CREATE TABLE comments (
    id BIGINT PRIMARY KEY,
    task_id BIGINT NOT NULL REFERENCES tasks (id),
    author_id BIGINT NOT NULL REFERENCES members (id),
    body TEXT NOT NULL
);

CREATE INDEX comments_by_task ON comments (task_id);
