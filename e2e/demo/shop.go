package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/cdc-sinkd/cdc-sinkd/e2e/testbed"
)

const (
	customers = 20_000
	products  = 6
	orders    = 100_000
)

var shopTables = []string{"customers", "orders", "products"}

func shopScript() string {
	return fmt.Sprintf(`
		CREATE DATABASE shop;
		USE shop;
		CREATE TABLE products (sku INT PRIMARY KEY, name VARCHAR(40), price DECIMAL(8,2), sold INT UNSIGNED, restocked DATE);
		CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(40), city VARCHAR(40), subscribed BOOLEAN);
		CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, customer INT, sku INT, quantity SMALLINT,
			state ENUM('placed', 'paid', 'shipped'), placed TIMESTAMP(3) NULL DEFAULT CURRENT_TIMESTAMP(3));

		INSERT INTO products (sku, name, price, sold) VALUES (1, 'Espresso cup', 6.50, 0), (2, 'Moka pot', 29.90, 0),
			(3, 'Burr grinder', 84.00, 0), (4, 'Café crème beans', 12.75, 0), (5, 'Paper filters', 3.20, 0), (6, 'Kettle', 45.00, 0);
		INSERT INTO customers SELECT i, CONCAT(ELT(1 + i %% 5, 'Ada', 'Björn', 'Chen', 'Dalia', 'Émile'), ' ', i),
			ELT(1 + i %% 4, 'Lisbon', 'Nairobi', 'Osaka', 'São Paulo'), i %% 2 FROM %s;
		INSERT INTO orders (customer, sku, quantity, state) SELECT 1 + i %% %d, 1 + i %% %d, 1 + i %% 3, 'paid' FROM %s;`,
		testbed.Series(customers), customers, products, testbed.Series(orders))
}

// trade is one thing that happens in the shop.
func trade(random *rand.Rand) []string {
	customer, sku, order := 1+random.IntN(customers), 1+random.IntN(products), 1+random.IntN(orders)
	switch random.IntN(10) {
	case 0:
		return []string{fmt.Sprintf("DELETE FROM shop.orders WHERE id = %d", order)}
	case 1:
		return []string{fmt.Sprintf("UPDATE shop.customers SET subscribed = NOT subscribed WHERE id = %d", customer)}
	case 2, 3:
		return []string{fmt.Sprintf("UPDATE shop.orders SET state = 'shipped' WHERE id = %d", order)}
	default:
		quantity := 1 + random.IntN(3)
		return []string{
			fmt.Sprintf("INSERT INTO shop.orders (customer, sku, quantity, state) VALUES (%d, %d, %d, 'placed')", customer, sku, quantity),
			fmt.Sprintf("UPDATE shop.products SET sold = sold + %d, restocked = IF(sold > 1500, CURRENT_DATE, NULL) WHERE sku = %d", quantity, sku),
		}
	}
}
