package mysql

import (
	"reflect"
	"testing"

	"github.com/cdc-sinkd/cdc-sinkd/source"
	"github.com/cdc-sinkd/cdc-sinkd/source/mysql/codec"
)

func TestCascadesReachEveryAncestorThatMatters(t *testing.T) {
	onBothServers(t, func(f *fixture) {
		other := f.database + "_other"
		f.exec("CREATE DATABASE " + other + "; CREATE TABLE " + other + `.regions (id INT PRIMARY KEY);
			CREATE TABLE buyers (region INT, id INT PRIMARY KEY, FOREIGN KEY (region) REFERENCES ` + other + `.regions (id) ON DELETE CASCADE ON UPDATE CASCADE);
			CREATE TABLE agents (id INT PRIMARY KEY);
			CREATE TABLE orders (id INT PRIMARY KEY, buyer INT, agent INT,
				CONSTRAINT o1 FOREIGN KEY (buyer) REFERENCES buyers (id) ON DELETE CASCADE ON UPDATE CASCADE,
				CONSTRAINT o2 FOREIGN KEY (agent) REFERENCES agents (id) ON DELETE SET NULL);
			CREATE TABLE reviews (id INT PRIMARY KEY, order_id INT, FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE SET NULL ON UPDATE NO ACTION);
			CREATE TABLE tree (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE);
			CREATE TABLE strict (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES orders (id) ON DELETE RESTRICT)`)
		check := func(name string, want ...codec.Reach) {
			f.Helper()
			definition, err := codec.Parse(f.table(name))
			f.must(err)
			if got := definition.Reaches(); !reflect.DeepEqual(got, want) {
				f.Errorf("%s: reaches = %+v, want %+v", name, got, want)
			}
		}
		regions, first, second := source.TableID{Namespace: other, Name: "regions"}, []int{0}, []int{1}
		through := func(ancestor source.TableID, parent string) codec.Reach {
			return codec.Reach{Ancestor: ancestor, OnDelete: true, Fields: second, Through: f.id(parent), Referenced: []string{"id"}}
		}
		check("orders", codec.Reach{Ancestor: f.id("buyers"), OnDelete: true, Fields: second, Places: second}, through(regions, "buyers"),
			codec.Reach{Ancestor: f.id("buyers"), OnUpdate: true, Triggers: second, Fields: second, Places: second},
			codec.Reach{Ancestor: f.id("agents"), OnDelete: true, Fields: []int{2}, Places: first})
		check("reviews", codec.Reach{Ancestor: f.id("orders"), OnDelete: true, Fields: second, Places: first},
			through(f.id("buyers"), "orders"), through(regions, "orders"))
		check("tree", codec.Reach{Ancestor: f.id("tree"), OnDelete: true, Fields: second, Places: first}, through(f.id("tree"), "tree"))
		check("strict")

		f.Source = f.openWith("SELECT ON reviews")
		check("reviews", codec.Reach{Ancestor: f.id("orders"), OnDelete: true, Fields: second})
	})
}

func TestKeyThatFollowsAHiddenParentNamesTheGrant(t *testing.T) {
	onBothServers(t, func(f *fixture) {
		f.exec(`CREATE TABLE parent (id INT PRIMARY KEY);
			CREATE TABLE moved (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES parent (id) ON UPDATE CASCADE);
			CREATE TABLE fixed (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES parent (id) ON UPDATE CASCADE)`)
		f.table("moved")
		f.Source = f.openWith("SELECT ON moved", "SELECT ON fixed")
		f.table("fixed")
		_, err := f.Describe(f.Context(), f.id("moved"))
		f.wantError(err, "cascade into the key", "GRANT SELECT ON "+quoteTable(f.id("parent")))
	})
}
