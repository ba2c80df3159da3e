// SPDX-License-Identifier: GPL-2.0-only
//
// The LTE network: eNBs joined by X2, their UEs, the EPC and one server. It runs a tick at a time.

#pragma once

#include "bearer_meter.h"
#include "channel.h"
#include "scheduler.h"
#include "traffic.h"

#include <ns3/component-carrier-enb.h>
#include <ns3/internet-stack-helper.h>
#include <ns3/ipv4-static-routing-helper.h>
#include <ns3/lte-enb-net-device.h>
#include <ns3/lte-enb-rrc.h>
#include <ns3/lte-ue-net-device.h>
#include <ns3/lte-ue-rrc.h>
#include <ns3/mobility-helper.h>
#include <ns3/object-map.h>
#include <ns3/point-to-point-epc-helper.h>
#include <ns3/point-to-point-helper.h>
#include <ns3/rng-seed-manager.h>
#include <ns3/string.h>

namespace ran {

class Network {
  public:
    // Build the network, and run it until every UE is attached and has reported its channel.
    explicit Network(const Setup& setup)
        : m_tick(ns3::MilliSeconds(setup.tickMs)), m_lte(Configure(setup)), m_channel(m_lte) {
        m_epc = ns3::CreateObject<ns3::PointToPointEpcHelper>();
        m_lte->SetEpcHelper(m_epc);
        AddServer(setup.serverRttMs);
        ns3::NodeContainer enbs;
        for (const Pair<int> prbs : setup.cellPrbs) enbs.Add(AddCell(prbs, setup.numSlices));
        m_lte->AddX2Interface(enbs);
        for (const UeSetup& ue : setup.ues) AddUe(ue);

        // One at a time: a narrow cell cannot answer many preambles at once.
        for (Ue& ue : m_ues) {
            m_lte->Attach(ue.device, m_cells[ue.cell].device);
            for (int waitedMs = 0; !IsSettled(ue); ++waitedMs) {
                if (waitedMs > ATTACH_TIMEOUT_MS) throw std::runtime_error("a UE did not attach");
                Advance(ns3::MilliSeconds(1));
            }
        }
        Advance(ns3::MilliSeconds(2 * SrsPeriodMs(setup)));
    }

    Report Run(const Tick& tick) {
        for (const Direction d : DIRECTIONS) {
            auto next = tick.controls[d].begin();
            for (Cell& cell : m_cells) {
                for (SliceControl& each : cell.scheduler->allocators[d].controls) each = *next++;
            }
        }
        for (size_t u = 0; u < m_ues.size(); ++u) Apply(m_ues[u], tick.ues[u]);
        Advance(m_tick);

        Report report;
        for (const Direction d : DIRECTIONS) {
            for (Cell& cell : m_cells) {
                for (const double prbs : cell.scheduler->TakeUsedPrbs(d)) {
                    report.usedPrbs[d].push_back(prbs / m_tick.GetMilliSeconds());
                }
            }
        }
        for (Ue& ue : m_ues) report.ues.push_back(Measure(ue));
        return report;
    }

  private:
    // Chosen: far longer than random access and its retries.
    static constexpr int ATTACH_TIMEOUT_MS = 2000;
    static constexpr uint16_t FIRST_PORT = 1024; // the first that is not a system port

    struct Cell {
        ns3::Ptr<ns3::LteEnbNetDevice> device;
        ns3::Ptr<SliceScheduler> scheduler;
    };

    struct Ue {
        Ue(const UeSetup& setup, ns3::Ptr<ns3::LteUeNetDevice> device, const Host& host,
           const Host& server, uint16_t port)
            : slice(setup.slice), cell(setup.cell), cqi(setup.cqi),
              device(device), udp{UdpFlow(server, host, port), UdpFlow(host, server, port)},
              tcp(server, host, port) {}

        uint16_t Rnti() const { return device->GetRrc()->GetRnti(); }

        int slice, cell, cqi;
        ns3::Ptr<ns3::LteUeNetDevice> device;
        Pair<UdpFlow> udp;
        TcpFlow tcp;
        Pair<BearerMeter> meters;
    };

    // ns-3 gives each UE of a cell a subframe of its own for sounding, and any cell may come to
    // hold them all. The periods are those of TS 36.213 Table 8.2-1.
    static int SrsPeriodMs(const Setup& setup) {
        for (const size_t periodMs : {10, 20, 40, 80, 160, 320}) {
            if (periodMs > setup.ues.size() + 1) return periodMs;
        }
        throw std::invalid_argument("there are more UEs than ns-3 can sound");
    }

    static ns3::Ptr<ns3::LteHelper> Configure(const Setup& setup) {
        using namespace ns3;
        RngSeedManager::SetRun(setup.seed);
        TcpFlow::SetDefaults();
        Config::SetDefault("ns3::LteEnbRrc::EpsBearerToRlcMapping", StringValue("RlcUmAlways"));
        Config::SetDefault("ns3::LteRlcUm::MaxTxBufferSize", UintegerValue(setup.bufferBytes));
        // Chosen from TS 36.331's values: just longer than HARQ's four tries.
        Config::SetDefault("ns3::LteRlcUm::ReorderingTimer", TimeValue(MilliSeconds(35)));
        Config::SetDefault("ns3::LteEnbRrc::SrsPeriodicity", UintegerValue(SrsPeriodMs(setup)));
        // Chosen, since each UE waits for the system information before the next one attaches.
        Config::SetDefault("ns3::LteEnbRrc::SystemInformationPeriodicity",
                           TimeValue(MilliSeconds(10)));

        const auto lte = CreateObject<LteHelper>();
        lte->SetAttribute("AnrEnabled", BooleanValue(false));
        lte->SetSchedulerType(SliceScheduler::GetTypeId().GetName());
        // ns-3 counts a CQI's age in scheduling requests, and there are many in a subframe here.
        lte->SetSchedulerAttribute("CqiTimerThreshold", UintegerValue(UINT32_MAX));
        return lte;
    }

    static void Advance(ns3::Time time) {
        ns3::Simulator::Stop(time);
        ns3::Simulator::Run();
    }

    // ns-3 needs a position for each radio, though no path loss depends on it.
    static ns3::Ptr<ns3::Node> RadioNode(double metres) {
        const auto node = ns3::CreateObject<ns3::Node>();
        ns3::MobilityHelper().Install(node);
        node->GetObject<ns3::MobilityModel>()->SetPosition({metres, 0, 0});
        return node;
    }

    static void RouteAllThrough(ns3::Ptr<ns3::Node> node, ns3::Ipv4Address gateway) {
        const auto ip = node->GetObject<ns3::Ipv4>();
        ns3::Ipv4StaticRoutingHelper().GetStaticRouting(ip)->SetDefaultRoute(gateway, 1);
    }

    void AddServer(double rttMs) {
        m_server.node = ns3::CreateObject<ns3::Node>();
        ns3::InternetStackHelper().Install(m_server.node);
        ns3::PointToPointHelper link;
        link.SetDeviceAttribute("DataRate", ns3::StringValue("10Gb/s")); // ns-3's within the EPC
        link.SetChannelAttribute("Delay", ns3::TimeValue(ns3::Seconds(rttMs / 2000)));
        const auto ends = ns3::Ipv4AddressHelper("192.0.2.0", "255.255.255.0") // RFC 5737
                              .Assign(link.Install(m_epc->GetPgwNode(), m_server.node));
        m_server.address = ends.GetAddress(1);
        RouteAllThrough(m_server.node, ends.GetAddress(0));
    }

    ns3::Ptr<ns3::Node> AddCell(Pair<int> prbs, int numSlices) {
        using namespace ns3;
        m_lte->SetEnbDeviceAttribute("DlBandwidth", UintegerValue(prbs[DOWNLINK]));
        m_lte->SetEnbDeviceAttribute("UlBandwidth", UintegerValue(prbs[UPLINK]));
        const auto node = RadioNode(0);
        const auto device = DynamicCast<LteEnbNetDevice>(m_lte->InstallEnbDevice(node).Get(0));
        const auto carrier = DynamicCast<ComponentCarrierEnb>(device->GetCcMap().at(0));
        const auto scheduler = DynamicCast<SliceScheduler>(carrier->GetFfMacScheduler());
        scheduler->Configure(prbs, numSlices);
        device->GetRrc()->TraceConnectWithoutContext("NewUeContext",
                                                     MakeCallback(&Network::OnUeContext, this));
        m_cells.push_back({device, scheduler});
        return node;
    }

    void AddUe(const UeSetup& setup) {
        using namespace ns3;
        const auto node = RadioNode(1);
        const auto devices = m_lte->InstallUeDevice(node);
        InternetStackHelper().Install(node);
        const Host host{node, m_epc->AssignUeIpv4Address(devices).GetAddress(0)};
        RouteAllThrough(node, m_epc->GetUeDefaultGatewayAddress());
        const auto device = DynamicCast<LteUeNetDevice>(devices.Get(0));
        const auto rrc = device->GetRrc();
        rrc->TraceConnectWithoutContext("DrbCreated", MakeCallback(&Network::OnUeBearer, this));
        rrc->TraceConnectWithoutContext("HandoverStart", MakeCallback(&Network::OnHandover, this));
        Link(m_ues.emplace_back(setup, device, host, m_server, FIRST_PORT + m_ues.size()));
    }

    void Link(const Ue& ue) {
        const auto enb = m_cells[ue.cell].device;
        m_channel.Link(enb->GetNode(), ue.device->GetNode(), enb->GetDlBandwidth(), ue.cqi);
    }

    // Whether it has a bearer, and no RRC procedure is under way at either end.
    bool IsSettled(const Ue& ue) const {
        const Cell& cell = m_cells[ue.cell];
        const auto enb = cell.device->GetRrc();
        return ue.device->GetRrc()->GetState() == ns3::LteUeRrc::CONNECTED_NORMALLY &&
               cell.scheduler->Find(DOWNLINK, ue.Rnti()) && enb->HasUeManager(ue.Rnti()) &&
               enb->GetUeManager(ue.Rnti())->GetState() == ns3::UeManager::CONNECTED_NORMALLY;
    }

    void Apply(Ue& ue, const UeInput& input) {
        const Cell& cell = m_cells[ue.cell];
        ue.cqi = input.cqi;
        Link(ue);
        // One that cannot start now, or that the target refuses, is tried again in the next tick.
        if (input.cell != ue.cell && IsSettled(ue)) {
            const uint16_t target = m_cells[input.cell].device->GetCellId();
            cell.device->GetRrc()->SendHandoverRequest(ue.Rnti(), target);
        }
        for (const Direction d : DIRECTIONS) {
            if (Flow* flow = cell.scheduler->Find(d, ue.Rnti())) {
                flow->sharePrbs = input.sharePrbs[d];
            }
            ue.udp[d].Send(input.udpKbps[d], m_tick);
        }
        ue.tcp.Allow(input.tcpBytes);
    }

    UeReport Measure(Ue& ue) {
        UeReport report{ue.cell, NAN, ue.tcp.TakeWrittenBytes(), ue.tcp.TakeDeliveredBytes(), {}};
        for (const Direction d : DIRECTIONS) {
            const Flow* flow = m_cells[ue.cell].scheduler->Find(d, ue.Rnti());
            report.bearer[d] = ue.meters[d].Take(flow ? flow->queueBytes : NAN);
            if (flow && flow->cqi > 0) report.cqi = flow->cqi;
        }
        return report;
    }

    // ns-3's traces. It numbers IMSIs and cells from 1, in the order of installation.

    static const ns3::LteDataRadioBearerInfo& OnlyBearer(const ns3::Object& rrc) {
        ns3::ObjectMapValue bearers;
        rrc.GetAttribute("DataRadioBearerMap", bearers);
        return *ns3::DynamicCast<ns3::LteDataRadioBearerInfo>(bearers.Begin()->second);
    }

    void OnUeContext(uint16_t cellId, uint16_t rnti) {
        const auto context = m_cells.at(cellId - 1).device->GetRrc()->GetUeManager(rnti);
        context->TraceConnectWithoutContext("DrbCreated",
                                            ns3::MakeCallback(&Network::OnEnbBearer, this));
    }

    void OnEnbBearer(uint64_t imsi, uint16_t cellId, uint16_t rnti, uint8_t) {
        Ue& ue = m_ues.at(imsi - 1);
        const Cell& cell = m_cells.at(cellId - 1);
        cell.scheduler->Admit(rnti, ue.slice);
        const auto& bearer = OnlyBearer(*cell.device->GetRrc()->GetUeManager(rnti));
        ue.meters[DOWNLINK].WatchSender(bearer);
        ue.meters[UPLINK].WatchReceiver(bearer);
    }

    void OnUeBearer(uint64_t imsi, uint16_t, uint16_t, uint8_t) {
        Ue& ue = m_ues.at(imsi - 1);
        const auto& bearer = OnlyBearer(*ue.device->GetRrc());
        ue.meters[DOWNLINK].WatchReceiver(bearer);
        ue.meters[UPLINK].WatchSender(bearer);
    }

    void OnHandover(uint64_t imsi, uint16_t, uint16_t rnti, uint16_t targetCellId) {
        Ue& ue = m_ues.at(imsi - 1);
        m_cells[ue.cell].scheduler->Release(rnti);
        m_channel.Unlink(m_cells[ue.cell].device->GetNode(), ue.device->GetNode());
        ue.cell = targetCellId - 1;
        Link(ue);
    }

    ns3::Time m_tick;
    ns3::Ptr<ns3::LteHelper> m_lte;
    Channel m_channel;
    ns3::Ptr<ns3::PointToPointEpcHelper> m_epc;
    Host m_server;
    std::vector<Cell> m_cells;
    std::deque<Ue> m_ues; // callbacks point into it, so its elements must not move
};

} // namespace ran
