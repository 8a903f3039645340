-- A nullable column that is added, a rename, a drop and a widening without a rewrite need no copy.
-- source: postgres
CREATE TABLE parts (id int PRIMARY KEY, name varchar(5), cost numeric(6, 2), memo text);
CREATE TABLE idle (LIKE parts INCLUDING ALL);
INSERT INTO parts VALUES (1, 'nut', 1.25, 'a'), (2, 'bolt', 9999.99, 'b');
INSERT INTO idle TABLE parts;
-- @sync
UPDATE parts SET memo = 'before' WHERE id = 1;
ALTER TABLE parts ADD COLUMN seen date;
INSERT INTO parts VALUES (3, 'pin', 3, 'c', '2024-03-03');
ALTER TABLE idle ADD COLUMN seen date;
-- @sync
UPDATE parts SET name = 'old' WHERE id = 1;
ALTER TABLE parts RENAME COLUMN name TO label;
UPDATE parts SET label = 'new' WHERE id = 2;
ALTER TABLE idle RENAME COLUMN name TO label;
-- @sync
ALTER TABLE parts ALTER label TYPE text, ALTER cost TYPE numeric(24, 2);
INSERT INTO parts VALUES (4, 'a long label', 12345678901234567890.12);
ALTER TABLE idle ALTER cost TYPE numeric(24, 2);
-- @sync
UPDATE parts SET memo = 'last' WHERE id = 4;
ALTER TABLE parts DROP COLUMN memo;
DELETE FROM parts WHERE id = 3;
ALTER TABLE idle DROP COLUMN memo;
-- @sync
