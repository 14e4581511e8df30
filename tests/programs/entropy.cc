// SPDX-License-Identifier: GPL-2.0-or-later
/* libstdc++ takes these from RDSEED or RDRAND if CPUID shows one. */
#include <fstream>
#include <iostream>
#include <random>

int main(int argc, char **argv)
{
	std::random_device device;

	/* Lets a test attach once the source has been chosen. */
	if (argc > 1)
		std::ifstream(argv[1]).get();
	for (int i = 0; i < 4; i++)
		std::cout << device() << '\n';
	return 0;
}
