// SPDX-License-Identifier: GPL-2.0-only
//
// An LTE network in ns-3, stepped over standard input and output as protocol.h describes.
//
// The classes are defined in their headers, so that ns-3's own are compiled only once.

#include "network.h"

int main() {
    try {
        std::string line;
        std::getline(std::cin, line);
        const ran::Setup setup = ran::ParseSetup(line);
        ran::Network network(setup);
        std::cout << std::endl;
        while (std::getline(std::cin, line)) {
            std::cout << network.Run(ran::ParseTick(line, setup)) << std::endl;
        }
        // ns-3 would free its objects after those that their callbacks point to.
        std::_Exit(EXIT_SUCCESS);
    } catch (const std::exception& error) {
        std::cerr << error.what() << std::endl;
        std::_Exit(EXIT_FAILURE);
    }
}
