#include <breakwater/grpc_client.hpp>

int main()
{
    return breakwater::grpc::make_channel("127.0.0.1:1", grpc::InsecureChannelCredentials()) ? 0 : 1;
}
