// SPDX-License-Identifier: GPL-2.0-or-later

// spinners [GATE]: goroutines that only a signal can preempt. It reads GATE while they spin.
package main

import (
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"time"
)

func main() {
	var stop atomic.Bool
	spins := make(chan int)

	// With more loops than processors, this one runs again only by preemption.
	runtime.GOMAXPROCS(2)
	for i := 0; i < 3; i++ {
		go func() {
			count := 0
			for !stop.Load() {
				count++
			}
			spins <- count
		}()
	}
	for _, gate := range os.Args[1:] {
		os.ReadFile(gate)
	}
	for i := 0; i < 3; i++ {
		time.Sleep(10 * time.Millisecond)
		runtime.GC()
	}
	stop.Store(true)
	fmt.Println("spins", <-spins, <-spins, <-spins)
}
