-- A statement-format write reaches the mirror though it names only a trigger's table, a view or a function, in another database.
-- source: mysql mariadb
CREATE TABLE totals (id INT PRIMARY KEY, n INT);
INSERT INTO totals VALUES (1, 0), (2, 0), (3, 0);
CREATE DATABASE other;
CREATE TABLE other.clicks (id INT PRIMARY KEY);
CREATE TRIGGER other.count_click AFTER INSERT ON other.clicks FOR EACH ROW UPDATE shop.totals SET n = n + 1 WHERE id = 1;
CREATE VIEW other.second_total AS SELECT id, n FROM shop.totals WHERE id = 2;
DELIMITER //
CREATE FUNCTION other.bump() RETURNS INT DETERMINISTIC BEGIN UPDATE shop.totals SET n = n + 3 WHERE id = 3; RETURN 1; END//
DELIMITER ;
-- @sync
USE other;
SET SESSION binlog_format = STATEMENT;
INSERT INTO clicks VALUES (1);
-- @copies totals
-- @sync
USE other;
SET SESSION binlog_format = STATEMENT;
UPDATE second_total SET n = 2;
-- @copies totals
-- @sync
USE other;
SET SESSION binlog_format = STATEMENT;
DO bump();
-- @copies totals
-- @sync
