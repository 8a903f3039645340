-- With noblob row images, a large value that a write leaves out stays with its row, also under a new key.
-- source: mysql mariadb
CREATE TABLE pages (id INT PRIMARY KEY, views INT, body TEXT, picture BLOB, meta JSON, footer TEXT DEFAULT ('none'));
INSERT INTO pages VALUES (1, 0, 'one', 0x01, '[1]', 'f'), (2, 0, 'two', 0x02, '[2]', NULL), (3, 0, NULL, 0x03, '[3]', 'h');
-- @sync
SET SESSION binlog_row_image = NOBLOB;
UPDATE pages SET views = 1;
UPDATE pages SET body = 'changed' WHERE id = 1;
UPDATE pages SET id = 20 WHERE id = 2;
DELETE FROM pages WHERE id = 3;
INSERT INTO pages (id, views, body) VALUES (3, 3, 'again');
UPDATE pages SET views = 4 WHERE id = 3;
-- @sync
