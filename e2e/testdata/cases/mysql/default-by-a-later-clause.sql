-- MariaDB fills a new column with a default that another clause gives it. A strict NOT NULL changes no value.
-- source: mariadb
CREATE TABLE filled (id INT PRIMARY KEY);
CREATE TABLE tightened (id INT PRIMARY KEY, n INT);
INSERT INTO filled VALUES (1);
INSERT INTO tightened VALUES (1, 1);
-- @sync
SET sql_mode = 'STRICT_TRANS_TABLES';
ALTER TABLE filled ADD c INT, ALTER c SET DEFAULT 5;
ALTER TABLE tightened MODIFY n INT NOT NULL;
INSERT INTO tightened VALUES (2, 2);
-- @copies filled
-- @sync
