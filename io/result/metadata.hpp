// All of a result file that the run does not fill: attributes, coordinates, dimension scales and the model's source.
#pragma once

#include <clockrace/io/result/column_file.hpp>
#include <clockrace/io/result/study_record.hpp>

namespace clockrace {

// Root attributes of every result, shard and part.
void write_identity(hid_t file, const Identity& identity);
Identity read_identity(hid_t file);

// Makes the file netCDF-4. A shard gets only the coordinates of its `paths`, and not the model's source.
void write_metadata(ColumnWriter& writer, const StudyRecord& record, const ResultColumns& columns,
                    const Histograms& histograms, Range paths, bool is_shard);

// Gives the arrays of integers netCDF's mark for a missing value, which is -1: those of the variables, for failed
// replicates, and in a shard all of them. Readers then turn them into floats, so a file with none missing goes without.
void mark_missing(ColumnWriter& writer, const ResultColumns& columns, bool is_shard);

// The model and overrides that a result was made from, and its command line. `files.main` is empty if it has none.
Provenance read_provenance(ColumnReader& reader);

// A column of bytes, with one axis.
void write_bytes(ColumnWriter& writer, const std::string& name, const Bytes& bytes);
Bytes read_bytes(ColumnReader& reader, const std::string& name);

}  // namespace clockrace
