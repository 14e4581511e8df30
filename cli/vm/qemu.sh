# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # the settings are rrctl-vm's
# QEMU's command line, built in $qemu.

# Without either flag, /dev/kvm may open and yet be unable to run a stock kernel.
qemu_has_kvm() {
	((!emulate)) && [[ -r /dev/kvm && -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo
}

qemu_emulates_in_parallel() {
	((!icount && !one_thread && cpus > 1)) && ! qemu_has_kvm
}

qemu_add_cpus() {
	# Five-level paging is slow to emulate.
	local emulated=max,la57=off

	if ((icount)); then
		qemu+=(-accel tcg -cpu "$emulated" -icount 'shift=0,sleep=off')
	elif ((one_thread)); then
		qemu+=(-accel 'tcg,thread=single' -cpu "$emulated")
	elif qemu_has_kvm; then
		qemu+=(-accel kvm -cpu host)
	else
		qemu+=(-accel 'tcg,thread=multi' -cpu "$emulated")
	fi
	qemu+=(-smp "$cpus")
}

qemu_add_kernel() {
	local line=(
		# Warnings and worse reach the console, which is where we look for them.
		console=ttyS0 loglevel=5
		# A guest that cannot go on ends at once.
		panic=-1 oops=panic
		# Otherwise the kernel distrusts an emulated TSC, and the vDSO goes unused.
		tsc=reliable
		# These checks, and ACPI's routing of interrupts, only cost time here.
		no_timer_check cryptomgr.notests pci=noacpi
	)

	if ((icount)); then
		# The clock leaps whenever the guest waits for the host, which would look like a hang.
		line+=(nowatchdog sysctl.kernel.hung_task_timeout_secs=0 rcupdate.rcu_cpu_stall_suppress=1)
	else
		line+=(softlockup_panic=1 sysctl.kernel.{hung_task_panic,panic_on_rcu_stall}"=1")
	fi
	line+=("${kernel_extra[@]}")
	qemu+=(-kernel "$image/kernel" -initrd "$work/initramfs" -append "${line[*]}")
}

# qemu_add_share TAG PATH READONLY. With no security model, new files are the invoking user's.
qemu_add_share() {
	qemu+=(-fsdev "local,id=$1,path=${2//,/,,},readonly=$3,security_model=none,multidevs=remap"
		-device "virtio-9p-pci,fsdev=$1,mount_tag=$1")
}

qemu_add_shares() {
	local name

	if ((isolate)); then
		for name in "${system_folders[@]}"; do
			qemu_add_share "$name" "/$name" on
		done
		qemu_add_share folder "$folder" on
	else
		qemu_add_share root / on
		qemu_add_share folder "$folder" off
	fi
}

# Port 1 reads QEMU's stdin, and port 2 the name of a signal for the command.
# Ports 3, 4 and 5 write to its descriptors of the same numbers.
qemu_add_ports() {
	local port

	qemu+=(-chardev "file,id=console,path=${work//,/,,}/console" -serial chardev:console
		-device 'virtio-serial-pci,max_ports=6'
		-chardev 'stdio,id=port1,signal=off' -device 'virtserialport,chardev=port1,nr=1'
		-chardev "pipe,id=port2,path=${work//,/,,}/signal" -device 'virtserialport,chardev=port2,nr=2')
	for port in 3 4 5; do
		qemu+=(-chardev "file,id=port$port,path=/dev/fd/$port"
			-device "virtserialport,chardev=port$port,nr=$port,name=port$port")
	done
}

qemu_prepare() {
	qemu=(qemu-system-x86_64 -nodefaults -no-user-config -display none -nic none -no-reboot
		-m "$memory_mib")
	qemu_add_cpus
	qemu_add_kernel
	qemu_add_shares
	qemu_add_ports
	qemu+=("${qemu_extra[@]}")
}
