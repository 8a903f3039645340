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

const (
	mysqlTables = `CREATE DATABASE shop;
		USE shop;
		CREATE TABLE products (sku INT PRIMARY KEY, name VARCHAR(40), price DECIMAL(8,2), sold INT UNSIGNED, restocked DATE);
		CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, customer INT, sku INT, quantity SMALLINT,
			state ENUM('placed', 'paid', 'shipped'), placed TIMESTAMP(3) NULL DEFAULT CURRENT_TIMESTAMP(3));`
	postgresTables = `CREATE TYPE order_state AS ENUM ('placed', 'paid', 'shipped');
		CREATE TABLE products (sku int PRIMARY KEY, name text, price numeric(8,2), sold int, restocked date, tags text[] DEFAULT '{coffee,new}');
		CREATE TABLE orders (id bigserial PRIMARY KEY, customer int, sku int, quantity smallint,
			state order_state, placed timestamptz(3) DEFAULT now());`
)

func shopScript(flavor testbed.Flavor) string {
	elementOf := testbed.Pick(flavor, "ELT(%[1]s, %[2]s)", "(ARRAY[%[2]s])[%[1]s]")
	return testbed.Pick(flavor, mysqlTables, postgresTables) + fmt.Sprintf(`
		CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(40), city VARCHAR(40), subscribed BOOLEAN);
		INSERT INTO products (sku, name, price, sold) VALUES (1, 'Espresso cup', 6.50, 0), (2, 'Moka pot', 29.90, 0),
			(3, 'Burr grinder', 84.00, 0), (4, 'Café crème beans', 12.75, 0), (5, 'Paper filters', 3.20, 0), (6, 'Kettle', 45.00, 0);
		INSERT INTO customers SELECT i, CONCAT(%s, ' ', i), %s, i %% 2 = 1 FROM %s;
		INSERT INTO orders (customer, sku, quantity, state) SELECT 1 + i %% %d, 1 + i %% %d, 1 + i %% 3, 'paid' FROM %s;`,
		fmt.Sprintf(elementOf, "1 + i % 5", "'Ada', 'Björn', 'Chen', 'Dalia', 'Émile'"),
		fmt.Sprintf(elementOf, "1 + i % 4", "'Lisbon', 'Nairobi', 'Osaka', 'São Paulo'"),
		testbed.Series(customers), customers, products, testbed.Series(orders))
}

// trade makes up the things that happen in the shop.
func trade(database string) testbed.Transaction {
	return func(random *rand.Rand) []string {
		customer, sku, order := 1+random.IntN(customers), 1+random.IntN(products), 1+random.IntN(orders)
		switch random.IntN(10) {
		case 0:
			return []string{fmt.Sprintf("DELETE FROM %s.orders WHERE id = %d", database, order)}
		case 1:
			return []string{fmt.Sprintf("UPDATE %s.customers SET subscribed = NOT subscribed WHERE id = %d", database, customer)}
		case 2, 3:
			return []string{fmt.Sprintf("UPDATE %s.orders SET state = 'shipped' WHERE id = %d", database, order)}
		default:
			quantity := 1 + random.IntN(3)
			return []string{
				fmt.Sprintf("INSERT INTO %s.orders (customer, sku, quantity, state) VALUES (%d, %d, %d, 'placed')", database, customer, sku, quantity),
				fmt.Sprintf("UPDATE %s.products SET sold = sold + %d, restocked = CASE WHEN sold > 1500 THEN CURRENT_DATE END WHERE sku = %d", database, quantity, sku),
			}
		}
	}
}
