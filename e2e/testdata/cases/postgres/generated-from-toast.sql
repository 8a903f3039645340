-- A generated value follows a small input while its large one is left out of the log, whatever happens to the row next.
-- source: postgres
CREATE TABLE posts (id int PRIMARY KEY, title text, body text, digest text GENERATED ALWAYS AS (md5(title || body)) STORED);
INSERT INTO posts SELECT k, 'first', string_agg(md5(k || '/' || g), '') FROM generate_series(1, 4) k, generate_series(1, 3200) g GROUP BY k;
-- @sync
BEGIN;
SAVEPOINT s;
UPDATE posts SET title = 'second';
RELEASE s;
COMMIT;
UPDATE posts SET title = 'third' WHERE id = 1;
UPDATE posts SET id = 20 WHERE id = 2;
DELETE FROM posts WHERE id = 3;
-- @sync
