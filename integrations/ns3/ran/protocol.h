// SPDX-License-Identifier: GPL-2.0-only
//
// What the program reads and writes. A message is one line of numbers: the fields of its struct, in
// order. `inf` is no limit and `nan` is not measured. A `Pair` is the downlink and then the uplink.
//
// The program reads a `Setup`, and writes an empty line once every UE is attached. Then it answers
// each `Tick` with a `Report`, until its input ends.

#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace ran {

enum Direction { DOWNLINK, UPLINK };
constexpr std::array DIRECTIONS{DOWNLINK, UPLINK};
template <class T> using Pair = std::array<T, 2>;

constexpr int MAX_CQI = 15; // TS 36.213 Table 7.2.3-1

struct UeSetup {
    int slice, cell, cqi;
};

struct Setup {
    int tickMs, bufferBytes, seed, numSlices;
    double serverRttMs;              // from an eNB
    std::vector<Pair<int>> cellPrbs; // after their count
    std::vector<UeSetup> ues;        // after their count
};

// How a slice divides what its UEs' shares leave. The numbers are those of Tandem's E2.
enum class Scheduler { ROUND_ROBIN, WATER_FILLING, PROPORTIONAL_FAIR, PROPORTIONAL };

// How to serve one slice in one direction of one cell.
struct SliceControl {
    double quotaPrbs = 0;     // its own whenever it has data
    double dedicatedPrbs = 0; // the part of the quota that is never lent
    double maxPrbs = INFINITY, maxSliceKbps = INFINITY, maxUeKbps = INFINITY;
    Scheduler scheduler = Scheduler::ROUND_ROBIN;
};

struct UeInput {
    int cell; // a change starts an X2 handover
    int cqi;
    Pair<double> sharePrbs; // its part of its slice's quota
    Pair<double> udpKbps;   // with IP and UDP headers
    double tcpBytes;        // the most that the server may write to its connection in this tick
};

struct Tick {
    Pair<std::vector<SliceControl>> controls; // by cell and then by slice
    std::vector<UeInput> ues;
};

// One UE's data radio bearer over a tick. Bytes are those of IP packets.
struct BearerReport {
    double offeredBytes, servedBytes, droppedBytes, bufferBytes, delayMs;
};

struct UeReport {
    int cell;                 // the one that it is synchronised to
    double cqi;               // the last wideband one that this cell received
    double tcpWrittenBytes;   // what TCP took from the server
    double tcpDeliveredBytes; // what it gave to the UE's application
    Pair<BearerReport> bearer;
};

struct Report {
    Pair<std::vector<double>> usedPrbs; // means over the tick, by cell and then by slice
    std::vector<UeReport> ues;
};

// The numbers of one line. Each method throws `std::invalid_argument` with the field's name.
class Fields {
  public:
    explicit Fields(const std::string& line) : m_next(line.c_str()) {}

    double Amount(const std::string& name, double least = 0, double most = INFINITY) {
        char* end;
        const double value = std::strtod(m_next, &end);
        if (end == m_next) throw std::invalid_argument(name + " is missing");
        if (!(least <= value && value <= most)) {
            throw std::invalid_argument(name + " is out of range");
        }
        m_next = end;
        return value;
    }

    int Whole(const std::string& name, int least, int most = INT32_MAX) {
        return static_cast<int>(Amount(name, least, most));
    }

    void End() const {
        if (std::string_view(m_next).find_first_not_of(' ') != std::string_view::npos) {
            throw std::invalid_argument("the line is too long");
        }
    }

  private:
    const char* m_next;
};

constexpr double FINITE = 1e15; // chosen: above any amount that makes sense

inline Setup ParseSetup(const std::string& line) {
    Fields in(line);
    Setup setup{in.Whole("the tick", 1),
                in.Whole("the buffer", 1),
                in.Whole("the seed", 0),
                in.Whole("the number of slices", 1),
                in.Amount("the round trip", 0, FINITE),
                {},
                {}};
    const int numCells = in.Whole("the number of cells", 1);
    for (int cell = 0; cell < numCells; ++cell) {
        setup.cellPrbs.push_back({in.Whole("a cell's PRBs", 6), in.Whole("a cell's PRBs", 6)});
    }
    for (int left = in.Whole("the number of UEs", 1); left > 0; --left) {
        setup.ues.push_back({in.Whole("a UE's slice", 0, setup.numSlices - 1),
                             in.Whole("a UE's cell", 0, numCells - 1),
                             in.Whole("a UE's CQI", 1, MAX_CQI)});
    }
    in.End();
    return setup;
}

inline Tick ParseTick(const std::string& line, const Setup& setup) {
    const int numCells = setup.cellPrbs.size();
    Fields in(line);
    Tick tick;
    for (auto& controls : tick.controls) {
        for (int left = numCells * setup.numSlices; left > 0; --left) {
            controls.push_back({in.Amount("a quota", 0, FINITE),
                                in.Amount("a dedicated quota", 0, FINITE), in.Amount("a maximum"),
                                in.Amount("a slice's rate limit"), in.Amount("a UE's rate limit"),
                                static_cast<Scheduler>(in.Whole("a scheduler", 0, 3))});
        }
    }
    const auto pair = [&](const std::string& name) {
        return Pair<double>{in.Amount(name, 0, FINITE), in.Amount(name, 0, FINITE)};
    };
    while (tick.ues.size() < setup.ues.size()) {
        tick.ues.push_back({in.Whole("a UE's cell", 0, numCells - 1),
                            in.Whole("a UE's CQI", 1, MAX_CQI), pair("a UE's share"),
                            pair("a UE's UDP rate"), in.Amount("a UE's TCP bytes")});
    }
    in.End();
    return tick;
}

inline std::ostream& operator<<(std::ostream& out, const Report& report) {
    out.precision(12);
    for (const auto& slices : report.usedPrbs) {
        for (const double prbs : slices) out << prbs << ' ';
    }
    for (const UeReport& ue : report.ues) {
        out << ue.cell << ' ' << ue.cqi << ' ' << ue.tcpWrittenBytes << ' ';
        out << ue.tcpDeliveredBytes << ' ';
        for (const auto& [offered, served, dropped, buffer, delay] : ue.bearer) {
            out << offered << ' ' << served << ' ' << dropped << ' ' << buffer << ' ' << delay
                << ' ';
        }
    }
    return out;
}

} // namespace ran
