// Package simulation has only tests. They run the real engine over a model source and a simulated
// disk, under faults, and hold every snapshot to the model.
//
// Every call to the disk, the source or a scheduler waits at a gate. Once all goroutines are
// blocked, a driver opens one gate or fires one timer, as its seed decides, so a seed replays its run.
package simulation
