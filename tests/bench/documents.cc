// SPDX-License-Identifier: GPL-2.0-or-later
// documents ROUNDS: builds, prints, parses and compares JSON, which is mostly small allocations.
#include <iostream>
#include <nlohmann/json.hpp>

int main(int argc, char **argv)
{
	for (int round = argc > 1 ? std::stoi(argv[1]) : 0; round > 0; round--) {
		nlohmann::json orders;

		for (int i = 0; i < 2000; i++)
			orders.push_back(
				{ { "id", i },
				  { "customer", "customer number " + std::to_string(i * round) },
				  { "items", { i % 7, i % 11, i % 13 } } });
		if (nlohmann::json::parse(orders.dump()) != orders)
			return 1;
		std::cout << orders.back() << '\n';
	}
}
