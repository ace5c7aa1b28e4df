ALTER TABLE runs
    -- The runners that it has lost since its last checkpoint, and when it lost the first of them.
    ADD losses integer NOT NULL DEFAULT 0,
    ADD losing_since timestamptz;
