-- A cascade is followed into a child's key, past a parent that is inserted again, and by values that equal in another spelling or under another label.
-- source: mysql mariadb
CREATE DATABASE other;
CREATE TABLE other.shops (id INT PRIMARY KEY, name VARCHAR(9) COLLATE utf8mb4_unicode_ci UNIQUE, size ENUM('s', 'm', 'l') UNIQUE);
CREATE TABLE shelves (shop INT, n INT DEFAULT 4, PRIMARY KEY (shop, n), FOREIGN KEY (shop) REFERENCES other.shops (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE goods (id INT PRIMARY KEY, shop INT, shelf INT, maker CHAR(5) COLLATE utf8mb4_unicode_ci, size ENUM('small', 'medium', 'large'),
  FOREIGN KEY (shop, shelf) REFERENCES shelves (shop, n) ON DELETE CASCADE ON UPDATE CASCADE,
  FOREIGN KEY (maker) REFERENCES other.shops (name) ON DELETE SET NULL ON UPDATE CASCADE,
  FOREIGN KEY (size) REFERENCES other.shops (size) ON DELETE SET NULL);
INSERT INTO other.shops VALUES (1, 'one', NULL), (2, 'two', NULL), (3, 'three', NULL), (4, 'cafe ', 'm'), (5, 'five', NULL);
INSERT INTO shelves VALUES (1, 1), (1, 2), (2, 1), (3, 1);
INSERT INTO goods VALUES (1, 1, 1, NULL, NULL), (2, 1, 2, NULL, NULL), (3, 2, 1, NULL, NULL),
  (4, 3, 1, 'CAFE', NULL), (5, 3, 1, 'café', NULL), (6, 3, 1, NULL, 'medium'), (7, 3, 1, 'Five', NULL);
-- @sync
DELETE FROM other.shops WHERE id IN (1, 4);
INSERT INTO other.shops (id) VALUES (1);
INSERT INTO shelves VALUES (1, 1);
UPDATE other.shops SET id = 20 WHERE id = 2;
UPDATE other.shops SET id = 21 WHERE id = 20;
-- @sync
SET SESSION binlog_row_image = MINIMAL;
UPDATE other.shops SET name = 'vijf' WHERE id = 5;
INSERT INTO shelves (shop) VALUES (5);
UPDATE other.shops SET id = 30 WHERE id = 3;
-- @sync
-- The shelf gets a key that the log never names, and then goes.
UPDATE other.shops SET id = 22 WHERE id = 21;
INSERT INTO goods VALUES (8, 22, 1, NULL, NULL);
DELETE FROM other.shops WHERE id = 22;
-- @sync
