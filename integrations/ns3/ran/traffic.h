// SPDX-License-Identifier: GPL-2.0-only
//
// The traffic between one UE and the server: UDP at a rate, and bytes over TCP.

#pragma once

#include "protocol.h"

#include <ns3/boolean.h>
#include <ns3/config.h>
#include <ns3/inet-socket-address.h>
#include <ns3/node.h>
#include <ns3/packet.h>
#include <ns3/random-variable-stream.h>
#include <ns3/simulator.h>
#include <ns3/socket.h>
#include <ns3/tcp-cubic.h>
#include <ns3/tcp-socket-factory.h>
#include <ns3/udp-socket-factory.h>
#include <ns3/uinteger.h>

namespace ran {

constexpr int MTU_BYTES = 1500; // Ethernet's

struct Host {
    ns3::Ptr<ns3::Node> node;
    ns3::Ipv4Address address;
};

class UdpFlow {
  public:
    UdpFlow(const Host& from, const Host& to, uint16_t port)
        : m_sender(Open(from)), m_receiver(Open(to)) {
        m_receiver->Bind(ns3::InetSocketAddress(port));
        m_receiver->SetRecvCallback(ns3::MakeCallback(&Discard));
        m_sender->Connect(ns3::InetSocketAddress(to.address, port));
    }

    // Send a tick's data as the fewest packets that hold it, evenly spaced from a random start.
    void Send(double kbps, ns3::Time tick) {
        m_owedBytes += kbps * tick.GetMilliSeconds() / 8;
        if (m_owedBytes < HEADER_BYTES + 1) return;
        const int count = std::ceil(m_owedBytes / MTU_BYTES), bytes = m_owedBytes / count;
        m_owedBytes -= static_cast<double>(count) * bytes;
        const double phase = m_phase->GetValue();
        for (int n = 0; n < count; ++n) {
            ns3::Simulator::Schedule(tick * ((n + phase) / count), [this, bytes] {
                m_sender->Send(ns3::Create<ns3::Packet>(bytes - HEADER_BYTES));
            });
        }
    }

  private:
    static constexpr int HEADER_BYTES = 20 + 8; // IPv4 and UDP

    static ns3::Ptr<ns3::Socket> Open(const Host& host) {
        return ns3::Socket::CreateSocket(host.node, ns3::UdpSocketFactory::GetTypeId());
    }

    static void Discard(ns3::Ptr<ns3::Socket> socket) {
        while (socket->Recv()) {
        }
    }

    ns3::Ptr<ns3::Socket> m_sender, m_receiver;
    ns3::Ptr<ns3::UniformRandomVariable> m_phase = ns3::CreateObject<ns3::UniformRandomVariable>();
    double m_owedBytes = 0;
};

// One connection from the server to a UE, which is opened when it first has something to carry.
class TcpFlow {
  public:
    // CUBIC, with Linux's defaults where ns-3's differ. Call it before any node has an IP stack.
    static void SetDefaults() {
        using namespace ns3;
        Config::SetDefault("ns3::TcpL4Protocol::SocketType", TypeIdValue(TcpCubic::GetTypeId()));
        Config::SetDefault("ns3::TcpSocket::SegmentSize", UintegerValue(SEGMENT_BYTES));
        Config::SetDefault("ns3::TcpSocket::SndBufSize", UintegerValue(4 << 20));
        Config::SetDefault("ns3::TcpSocket::RcvBufSize", UintegerValue(6 << 20));
        Config::SetDefault("ns3::TcpSocket::DelAckTimeout", TimeValue(MilliSeconds(40)));
        Config::SetDefault("ns3::TcpSocket::ConnTimeout", TimeValue(Seconds(1)));
        Config::SetDefault("ns3::TcpSocketBase::MinRto", TimeValue(MilliSeconds(200)));
        // Unlike Linux it never gives up, since a slice may have no PRBs for any length of time.
        Config::SetDefault("ns3::TcpSocket::DataRetries", UintegerValue(UINT32_MAX));
        Config::SetDefault("ns3::TcpSocket::ConnCount", UintegerValue(UINT32_MAX));
    }

    TcpFlow(const Host& server, const Host& ue, uint16_t port)
        : m_server(server), m_ue(ue.address, port), m_listener(Open(ue)) {
        m_listener->Bind(ns3::InetSocketAddress(port));
        m_listener->Listen();
        m_listener->SetAcceptCallback({}, ns3::MakeCallback(&TcpFlow::OnAccepted, this));
    }

    // Let the server write this much until the next call, as fast as TCP takes it.
    void Allow(double bytes) {
        m_allowedBytes = bytes;
        if (!m_sender && bytes >= 1) {
            m_sender = Open(m_server);
            m_sender->SetDataSentCallback(ns3::MakeCallback(&TcpFlow::OnSent, this));
            m_sender->Connect(m_ue);
        }
        Write();
    }

    // Return what the server has written, or the UE has read, since the last call.
    double TakeWrittenBytes() { return std::exchange(m_writtenBytes, 0); }
    double TakeDeliveredBytes() { return std::exchange(m_deliveredBytes, 0); }

  private:
    static constexpr int SEGMENT_BYTES = MTU_BYTES - 20 - 20 - 12; // IPv4, TCP and its timestamps
    // The server writes this much whenever less is unsent, as with Linux's TCP_NOTSENT_LOWAT. So a
    // transfer that is slowed or cancelled leaves little behind. Chosen: the initial window.
    static constexpr double WRITE_BYTES = 10 * SEGMENT_BYTES;

    static ns3::Ptr<ns3::Socket> Open(const Host& host) {
        return ns3::Socket::CreateSocket(host.node, ns3::TcpSocketFactory::GetTypeId());
    }

    void Write() {
        const uint32_t bytes = std::min(m_allowedBytes, WRITE_BYTES);
        if (bytes == 0 || m_unsentBytes >= WRITE_BYTES) return;
        if (m_sender->Send(ns3::Create<ns3::Packet>(bytes)) < 0) return;
        m_allowedBytes -= bytes;
        m_unsentBytes += bytes;
        m_writtenBytes += bytes;
    }

    void OnSent(ns3::Ptr<ns3::Socket>, uint32_t bytes) {
        m_unsentBytes -= bytes;
        Write();
    }

    void OnAccepted(ns3::Ptr<ns3::Socket> socket, const ns3::Address&) {
        socket->SetRecvCallback(ns3::MakeCallback(&TcpFlow::OnReadable, this));
    }

    void OnReadable(ns3::Ptr<ns3::Socket> socket) {
        for (auto data = socket->Recv(); data && data->GetSize() > 0; data = socket->Recv()) {
            m_deliveredBytes += data->GetSize();
        }
    }

    Host m_server;
    ns3::InetSocketAddress m_ue;
    ns3::Ptr<ns3::Socket> m_listener, m_sender;
    double m_allowedBytes = 0, m_unsentBytes = 0, m_writtenBytes = 0, m_deliveredBytes = 0;
};

} // namespace ran
