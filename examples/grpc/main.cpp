// A guarded gRPC call to a guarded gRPC server, on loopback.

#include <breakwater/breakwater.hpp>
#include <breakwater/grpc_client.hpp>
#include <breakwater/grpc_server.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <grpcpp/server_builder.h>
#include <shop.grpc.pb.h>

namespace asio = boost::asio;
namespace bw = breakwater;

namespace {

asio::awaitable<grpc::Status> look_up(const shop::Item& item, shop::Amount& amount)
{
    amount.set_units(static_cast<int>(item.name().size()));
    co_return grpc::Status::OK;
}

class stock_service final : public shop::Stock::CallbackService {
public:
    explicit stock_service(const asio::any_io_executor& ex) : ex_(ex), door_(ex) {}

    // [server]
    grpc::ServerUnaryReactor* Count(grpc::CallbackServerContext* context, const shop::Item* item,
                                    shop::Amount* amount) override
    {
        grpc::ServerUnaryReactor* const reactor = context->DefaultReactor();
        const auto handler = [item, amount] { return look_up(*item, *amount); };
        asio::co_spawn(ex_, bw::grpc::serve(door_, *context, handler, bw::grpc::options_from(ex_, *context)),
                       [reactor](const std::exception_ptr& thrown, const grpc::Status& status) {
                           reactor->Finish(thrown ? grpc::Status(grpc::INTERNAL, "") : status);
                       });
        return reactor;
    }
    // [server]

private:
    asio::any_io_executor ex_;
    bw::bulkhead door_;
};

asio::awaitable<int> count_pears(asio::any_io_executor ex, std::string address)
{
    // [client]
    const auto stub =
        shop::Stock::NewStub(bw::grpc::make_channel(address, grpc::InsecureChannelCredentials()));
    const auto stock = bw::standard_pipeline(ex, "stock");

    shop::Item item;
    item.set_name("pears");
    const auto reply = co_await stock(bw::grpc::unary(*stub, &shop::Stock::Stub::async::Count, item));
    const int units = reply.status.ok() ? reply.message.units() : 0;
    // [client]
    co_return units;
}

} // namespace

int main()
{
    asio::io_context context(1);
    stock_service service(context.get_executor());
    int port = 0;
    grpc::ServerBuilder builder;
    builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
        .RegisterService(&service);
    const auto server = builder.BuildAndStart();

    auto units = asio::co_spawn(
        context, count_pears(context.get_executor(), "127.0.0.1:" + std::to_string(port)), asio::use_future);
    context.run();
    server->Shutdown();
    return units.get() == 5 ? 0 : 1;
}
