-- A REPLACE resets the columns that it does not name, though it may be logged as an update that leaves them out.
-- source: mysql mariadb
CREATE TABLE plain (id INT PRIMARY KEY, n INT, word VARCHAR(10) DEFAULT 'fresh', body TEXT);
CREATE TABLE coded (id INT AUTO_INCREMENT PRIMARY KEY, code INT UNIQUE, word VARCHAR(10) DEFAULT 'fresh', body TEXT);
INSERT INTO plain VALUES (1, 1, 'old', 'old'), (2, 2, 'old', 'old'), (3, 3, 'old', 'old');
INSERT INTO coded SELECT * FROM plain;
-- @sync
SET SESSION binlog_row_image = MINIMAL;
REPLACE INTO plain (id, n) VALUES (1, 10);
REPLACE INTO coded (code) VALUES (1);
INSERT INTO plain (id, n) VALUES (3, 30) ON DUPLICATE KEY UPDATE n = 30;
SET SESSION binlog_row_image = NOBLOB;
REPLACE INTO plain (id, n) VALUES (2, 20);
REPLACE INTO coded (code) VALUES (2);
-- @sync
