-- Both sides of an exchanged partition get the other's rows, whichever of them is outside the pattern.
-- source: mysql mariadb
CREATE DATABASE other;
CREATE TABLE hits (id INT PRIMARY KEY, n INT) PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN MAXVALUE);
CREATE TABLE other.archive LIKE hits;
CREATE TABLE plain (id INT PRIMARY KEY, n INT);
CREATE TABLE other.loaded LIKE plain;
INSERT INTO hits VALUES (1, 1), (2, 2), (11, 11);
INSERT INTO plain VALUES (12, 12);
INSERT INTO other.loaded VALUES (2, 200), (3, 300);
INSERT INTO other.archive VALUES (4, 4), (14, 14), (15, 15);
-- @sync
ALTER TABLE hits EXCHANGE PARTITION low WITH TABLE other.loaded;
-- @copies hits
-- @sync
USE other;
ALTER TABLE archive EXCHANGE PARTITION high WITH TABLE shop.plain;
-- @copies plain
-- @sync
ALTER TABLE hits EXCHANGE PARTITION high WITH TABLE plain;
UPDATE hits SET n = 0 WHERE id = 14;
-- @copies hits plain
-- @sync
