-- An ALTER that is logged at its start and at its end is applied once, and not at all if it fails.
-- source: mariadb
CREATE TABLE parts (id INT PRIMARY KEY, a INT, b INT);
INSERT INTO parts VALUES (1, 1, 10), (2, 1, 20);
-- @sync
SET SESSION binlog_alter_two_phase = ON;
ALTER TABLE parts RENAME COLUMN a TO b, RENAME COLUMN b TO a;
INSERT INTO parts (id, a, b) VALUES (3, 30, 3);
ALTER TABLE parts ADD COLUMN c INT FIRST, ALGORITHM = COPY;
UPDATE parts SET c = 2 WHERE id = 2;
-- @sync
SET SESSION binlog_alter_two_phase = ON;
DELIMITER //
BEGIN NOT ATOMIC
  DECLARE CONTINUE HANDLER FOR 1062 BEGIN END;
  ALTER TABLE parts DROP COLUMN a, ADD UNIQUE KEY (b);
END//
DELIMITER ;
UPDATE parts SET a = 11 WHERE id = 1;
-- @sync
