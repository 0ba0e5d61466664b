deputy_add_library(remote
  SOURCES protocol/channel.cc protocol/messages.cc
          client/connection.cc client/instance.cc client/proxy.cc client/transfer.cc
          server/hosted_plan.cc server/hosted_program.cc server/server.cc
  PUBLIC Deputy::runtime
  PRIVATE Deputy::format Deputy::sdk)
