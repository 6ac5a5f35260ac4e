// Reads a program's own file, to load its device code as a module.
#pragma once
#include <elf.h>
#include <unistd.h>

#include <fstream>
#include <iterator>
#include <string>

#include "expect.h"

inline std::string read_file(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline std::string section(const std::string& elf, const std::string& name) {
  auto header = reinterpret_cast<const Elf64_Ehdr*>(elf.data());
  auto sections = reinterpret_cast<const Elf64_Shdr*>(&elf[header->e_shoff]);
  for (int i = 0; i < header->e_shnum; i++)
    if (name == &elf[sections[header->e_shstrndx].sh_offset + sections[i].sh_name])
      return elf.substr(sections[i].sh_offset, sections[i].sh_size);
  return "";
}

inline hipError_t load_as_file(hipModule_t* module, const std::string& image) {
  char path[] = "/tmp/hip-module-XXXXXX";
  int file = mkstemp(path);
  EXPECT(write(file, image.data(), image.size()) == ssize_t(image.size()));
  close(file);
  hipError_t status = hipModuleLoad(module, path);
  unlink(path);
  return status;
}
