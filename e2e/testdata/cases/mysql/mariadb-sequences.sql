-- A sequence is no table, though the log has row events for it, and the values drawn from it arrive.
-- source: mariadb
CREATE SEQUENCE numbers CACHE 2;
CREATE TABLE invoices (id BIGINT PRIMARY KEY DEFAULT NEXT VALUE FOR numbers, n INT);
INSERT INTO invoices (n) VALUES (1), (2);
-- @sync
INSERT INTO invoices (n) VALUES (3), (4), (5);
ALTER SEQUENCE numbers RESTART WITH 100;
DO SETVAL(numbers, 200);
CREATE SEQUENCE later NOCACHE;
INSERT INTO invoices (n) VALUES (NEXT VALUE FOR later);
DROP SEQUENCE later;
-- @lists invoices
-- @sync
