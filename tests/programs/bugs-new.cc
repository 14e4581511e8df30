// SPDX-License-Identifier: GPL-2.0-or-later
/* Like bugs.c, with new and delete. */
#include <map>
#include <memory>
#include <stdexcept>
#include <vector>

#include "bugs.h"

struct Account {
	long number[4];
	long balance;
};

APART void overflow_array()
{
	int *numbers = new int[hide_size(5)];

	numbers[hide_size(5)] = 1;
	delete[] static_cast<int *>(hide(numbers));
}

APART void stale_object()
{
	auto *account = new Account();
	auto *kept = static_cast<Account *>(hide(account));

	delete account;
	use(kept->balance);
}

APART void stale_element()
{
	std::vector<long> numbers(hide_size(4));
	auto *last = static_cast<long *>(hide(&numbers[3]));

	numbers.push_back(1);
	use(*last);
}

APART void refuse(Account *account)
{
	std::unique_ptr<Account> owner(account);

	throw std::runtime_error("refused");
}

APART void double_delete()
{
	auto *account = new Account();

	try {
		refuse(account);
	} catch (const std::exception &) {
		delete account;
	}
	use(0);
}

APART void uncaught()
{
	refuse(new Account());
}

int main(int argc, char **argv)
{
	static const std::map<std::string, void (*)()> bugs = {
		{ "overflow_array", overflow_array },
		{ "stale_object", stale_object },
		{ "stale_element", stale_element },
		{ "double_delete", double_delete },
		{ "uncaught", uncaught },
	};

	bugs.at(argv[argc - 1])();
}
