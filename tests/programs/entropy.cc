// SPDX-License-Identifier: GPL-2.0-or-later
/* libstdc++ takes these from RDSEED or RDRAND if CPUID shows one. */
#include <iostream>
#include <random>

int main()
{
	std::random_device device;

	for (int i = 0; i < 4; i++)
		std::cout << device() << '\n';
	return 0;
}
