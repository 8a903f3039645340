-- Old rows follow a renamed label and a changed composite, also inside an array or a domain, though no row is logged.
-- source: postgres
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE DOMAIN feeling AS mood;
CREATE TYPE spot AS (x int, y int);
CREATE TABLE days (id int PRIMARY KEY, m mood);
CREATE TABLE weeks (id int PRIMARY KEY, moods feeling[]);
CREATE TABLE places (id int PRIMARY KEY, at spot);
INSERT INTO days VALUES (1, 'low'), (2, 'high');
INSERT INTO weeks VALUES (1, '{low,high}');
INSERT INTO places VALUES (1, (1, 2));
-- @sync
ALTER TYPE mood RENAME VALUE 'low' TO 'down';
-- @copies days weeks
-- @sync
ALTER TYPE spot ADD ATTRIBUTE z int;
INSERT INTO places VALUES (2, (3, 4, 5));
-- @copies places
-- @sync
ALTER TYPE spot DROP ATTRIBUTE x;
-- @copies places
-- @sync
