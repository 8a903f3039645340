-- A delete from a system-versioned parent is logged as an update, and cascades all the same.
-- source: mariadb
CREATE TABLE teams (id INT PRIMARY KEY, name TEXT) WITH SYSTEM VERSIONING;
CREATE TABLE players (id INT PRIMARY KEY, team INT, FOREIGN KEY (team) REFERENCES teams (id) ON DELETE CASCADE);
INSERT INTO teams VALUES (1, 'a'), (2, 'b'), (3, 'c');
INSERT INTO players VALUES (10, 1), (20, 2), (30, 3);
-- @sync
DELETE FROM teams WHERE id = 1;
UPDATE teams SET name = 'renamed' WHERE id = 2;
-- @sync
