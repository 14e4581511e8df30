# SPDX-License-Identifier: GPL-2.0-or-later
# relay.pl TOKEN: copies one of the guest's streams until TOKEN. A virtio port has no end of file,
# and QEMU may still hold output when the guest reports that it is done.
use strict;
use warnings;

my $token = shift;
my $failed = 0;
binmode STDIN;
binmode STDOUT;
$| = 1;
$SIG{PIPE} = 'IGNORE';

# The token is one short write, and each read empties the pipe, so it never arrives in halves.
while (sysread STDIN, my $bytes, 1 << 20) {
	my $ended = $bytes =~ s/\Q$token\E\z//;

	unless ($failed || print $bytes) {
		my $reader_left = $!{EPIPE};

		warn "rrctl-vm: write error: $!\n" unless $reader_left;
		kill $reader_left ? 'PIPE' : 'USR1', getppid;
		# An interrupted command may run on to finish its files, and must not block.
		$failed = 1;
	}
	exit $failed if $ended;
}
exit 1;
