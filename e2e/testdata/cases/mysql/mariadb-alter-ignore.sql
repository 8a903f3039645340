-- ALTER IGNORE deletes the rows that break a new unique index or check, and logs none of them.
-- source: mariadb
CREATE TABLE mails (id INT PRIMARY KEY, address VARCHAR(10), n INT);
CREATE TABLE bystander (id INT PRIMARY KEY);
INSERT INTO mails VALUES (1, 'a', 1), (2, 'a', 2), (3, 'b', -3), (4, 'c', 4);
-- @sync
ALTER IGNORE TABLE mails ADD UNIQUE KEY (address);
INSERT INTO mails VALUES (5, 'd', 5);
-- @copies mails
-- @sync
ALTER IGNORE TABLE mails ADD CONSTRAINT positive CHECK (n > 0);
-- @copies mails
-- @sync
