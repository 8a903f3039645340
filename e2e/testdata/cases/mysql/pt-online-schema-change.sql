-- A pt-online-schema-change migration, whose triggers feed the shadow table, ends in one right table.
-- source: mysql mariadb
CREATE TABLE orders (id INT PRIMARY KEY, total INT, old_note VARCHAR(10));
INSERT INTO orders VALUES (1, 10, 'a'), (2, 20, 'b'), (3, 30, 'c');
-- @sync
CREATE TABLE `shop`.`_orders_new` (`id` int NOT NULL, `total` int DEFAULT NULL, `old_note` varchar(10) DEFAULT NULL, PRIMARY KEY (`id`));
ALTER TABLE `shop`.`_orders_new` DROP COLUMN old_note, ADD COLUMN state VARCHAR(5) NOT NULL DEFAULT 'new' AFTER id;
CREATE TRIGGER `pt_osc_shop_orders_del` AFTER DELETE ON `shop`.`orders` FOR EACH ROW
  DELETE IGNORE FROM `shop`.`_orders_new` WHERE `shop`.`_orders_new`.`id` <=> OLD.`id`;
CREATE TRIGGER `pt_osc_shop_orders_upd` AFTER UPDATE ON `shop`.`orders` FOR EACH ROW
  REPLACE INTO `shop`.`_orders_new` (`id`, `total`) VALUES (NEW.`id`, NEW.`total`);
CREATE TRIGGER `pt_osc_shop_orders_ins` AFTER INSERT ON `shop`.`orders` FOR EACH ROW
  REPLACE INTO `shop`.`_orders_new` (`id`, `total`) VALUES (NEW.`id`, NEW.`total`);
INSERT LOW_PRIORITY IGNORE INTO _orders_new (id, total) SELECT id, total FROM orders WHERE id <= 2 LOCK IN SHARE MODE;
UPDATE orders SET total = 31 WHERE id = 3;
-- @sync
DELETE FROM orders WHERE id = 2;
INSERT INTO orders VALUES (4, 40, 'd');
INSERT LOW_PRIORITY IGNORE INTO _orders_new (id, total) SELECT id, total FROM orders WHERE id > 2 LOCK IN SHARE MODE;
ANALYZE TABLE `shop`.`_orders_new`;
RENAME TABLE `shop`.`orders` TO `shop`.`_orders_old`, `shop`.`_orders_new` TO `shop`.`orders`;
INSERT INTO orders VALUES (5, 'paid', 50);
-- @copies orders
-- @sync
DROP TABLE IF EXISTS `shop`.`_orders_old`;
DROP TRIGGER IF EXISTS `shop`.`pt_osc_shop_orders_del`;
UPDATE orders SET state = 'sent' WHERE id = 3;
-- @lists orders
-- @sync
